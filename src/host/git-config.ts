/** Keys that can make no git command start a program. */
const HARMLESS_KEY =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|quotepath|worktree|sparsecheckout\w*)|user\.(name|email)|(remote|submodule)\.(url|pushurl|fetch|push|tagopt|active|promisor|partialclonefilter|gh-resolved)|branch\.[\w-]+|extensions\.(objectformat|refstorage)|(pull|push|color|advice)\.\w+|(gc|rebase)\.auto\w*|fetch\.prune|init\.defaultbranch|(commit|tag)\.gpgsign|lfs\.repositoryformatversion)$/i;

interface ConfigLine {
  line: string;
  /** In lower case, without its subsection. Absent on a line that sets nothing. */
  key?: string;
  value: string;
}

/** A line in any but the plainest form is its own key, which no list knows. */
export function configLines(text: string): ConfigLine[] {
  let section = '';
  return text.split('\n').map((line) => {
    const trimmed = line.trim();
    const header = /^\[(\w+)( "[^"\\]*")?\]$/.exec(trimmed)?.[1];
    const [, name, value = ''] = /^([\w-]+)\s*(?:=(.*))?$/.exec(trimmed) ?? [];
    section = header ?? section;
    if (name && !trimmed.endsWith('\\')) return { line, key: `${section}.${name}`.toLowerCase(), value: value.trim() };
    return { line, key: header || /^([#;]|$)/.test(trimmed) ? undefined : `"${trimmed}"`, value: '' };
  });
}

export function isHarmlessKey(key: string): boolean {
  return !key.startsWith('"') && HARMLESS_KEY.test(key.replace(/\..*\./, '.'));
}
