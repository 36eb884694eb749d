/** The ways in which a server departs from plain Chat Completions, each with the rejection that shows it. */
const SIGNS = {
  'other limit field':
    /max_tokens.*max_completion_tokens|(unsupported|unrecognized|unknown|extra)\W.{0,80}max_(completion_)?tokens|max_(completion_)?tokens.{0,40}(not (supported|permitted|allowed)|unsupported)/is,
  'no usage option': /stream_options|include_usage/,
  'refuses reasoning':
    /(unsupported|unrecognized|unknown|extra)\W.{0,100}\breasoning(_content)?\b|\breasoning(_content)?\b.{0,40}(not (supported|permitted|allowed)|unsupported)/is,
  'needs reasoning': /reasoning_content/,
  'needs signatures': /thought[_ ]signature/i,
  'short ids': /length of 9/i,
  'no user after tool': /role \W*user\W* after role \W*tool/i,
  'needs types': /type is not defined|flavored json schema/i,
};

export type Quirk = keyof typeof SIGNS;

/** What a model's name or its host gives away, which saves a rejected request. */
export function knownQuirks(host: string, model: string): Set<Quirk> {
  const known: [boolean, Quirk[]][] = [
    [/(^api\.openai|\.openai\.azure)\.com$/.test(host), ['other limit field']],
    [host === 'generativelanguage.googleapis.com', ['needs signatures']],
    [host === 'api.deepseek.com', ['needs reasoning']],
    [/(mi|dev|code|magi|mini)stral|mixtral/i.test(model), ['short ids', 'no user after tool']],
  ];
  return new Set(known.flatMap(([applies, quirks]) => (applies ? quirks : [])));
}

export function quirksIn(said: string): Quirk[] {
  return (Object.keys(SIGNS) as Quirk[]).filter((quirk) => SIGNS[quirk].test(said));
}
