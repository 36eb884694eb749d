/** For these, exit code 1 means "none found", "they differ" or "no". */
const ANSWERS_WITH_ONE =
  /^(\w+=\S* )*(\S*\/)?([efz]?grep|rg|pgrep|diff|cmp|test|\[\[?|which|command -v|git( -C \S+| --no-pager)* (grep|diff|check-ignore|merge-base|config --get))( |$)/;
const QUOTED = /\\.|'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^()]*\)/gs;

/** Whether exit code 1 is a program's answer. Where another part of the command may have caused it, it is not. */
export function exitOneIsAnswer(command: string, output: string): boolean {
  const bare = command.replace(QUOTED, '_').replace(/(&&|\|)\s*\n/g, '$1');
  // The shell's own complaint is about a `cd` or a redirection.
  if (/\b(exit|set|source)\b|<</.test(bare) || /^\S*bash: /m.test(output)) return false;
  const last = bare.split(/[;\n]/).findLast((list) => list.trim()) ?? '';
  return last.split('&&').every((pipeline, index, all) => {
    const program = pipeline.split('|').at(-1)?.trim() ?? '';
    return ANSWERS_WITH_ONE.test(program) || (index < all.length - 1 && /^(cd|echo) /.test(program));
  });
}
