// How runners and compilers mark their lines. No format is parsed, so one that is new here still works in the main.

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'u');

/** Looked for first, since the name of a passing test may well hold the word "error". */
const PASSED = anyOf(
  /^\s*(?:[✓✔√○↓﹣]|ok\s|PASS(?:ED)?\b|Passed\s|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT)|# Subtest:|\[ +(?:OK|RUN) +\])/,
  /\.\.\. ?(?:ok|ignored|skipped)\b|\s(?:PASSED|SKIPPED|XFAIL)\b|\sPassed +[\d.]+ sec| s = [.S]$|^\S*\s?\.{20,}[\s\d[\]%]*$/,
);

const FAILED = anyOf(
  /\b(?:FAIL(?:ED|URES?)?|ERRORS?|ERR!|FATAL|Failure|Traceback|panicked)(?!\w)/,
  /\b(?:[Ee]rror|[Ff]atal|panic|[Ff]ailed|failures)(?:\[\w+\]| [A-Z]+\d+)?:|\d:\d+\s+error\s/,
  /(?:Error|Exception)(?::| \[|$)|undefined (?:reference|symbol)|Segmentation fault|: \*\*\* |[Aa]ssertion.{0,200} failed/,
  /^\s*(?:[✕✗✖✘×●]|not ok\b|E {3}|e: |\d+\) |Failed\s|npm error|_{3,} \S|---- \S+ stdout)|^\S+\.go:\d+:\d+: /,
);

const WARNED = /\b(?:[Ww]arning|WARN(?:ING)?)\b/;
/** A stack frame of the runner or the runtime. */
const FOREIGN_FRAME = /\(node:[\w/]+:\d+:\d+\)$|^\s*at .*(?:node:|node_modules|org\.junit|java\.base\/|\/rustc\/)/;

export type LineKind = 'passed' | 'failed' | 'warned' | 'foreign' | 'other';

export function kindOfLine(line: string): LineKind {
  if (PASSED.test(line)) return 'passed';
  if (FOREIGN_FRAME.test(line)) return 'foreign';
  if (FAILED.test(line)) return 'failed';
  return WARNED.test(line) ? 'warned' : 'other';
}

/** A program that prints what it is asked for. */
const VIEWER =
  /^(?:cat \S|(?:head|tail|sed|awk|e?grep|rg|jq|yq|diff|nl|ls|find|tree|git (?:-\S+ (?:[^-\s]\S* )??)*(?:diff|show|log|blame|grep))\b)/;
const BUILDER =
  /^(?:\S*\/)?(?:\S*make|ninja|bazel|mvnw?|gradlew?|sbt|tsc|gcc|g\+\+|cc|clang\S*|rustc|javac|eslint|mypy|pytest|tox|ctest|jest|vitest|mocha|rspec|phpunit)(?: |$)|^\S+ (?:run )?(?:test|build|lint|check|clippy|vet|compile|typecheck|install|ci)\b/;
export const SUMMARY =
  /\b\d+ (?:passed|passing|failed|failing|failures?|errors?|warnings?)\b|^Ran \d+ tests|^[#ℹ] (?:pass|fail) \d|^BUILD \w+/m;
const SUMMARY_CHARACTERS = 1500;
const SAMPLE_CHARACTERS = 10_000;

/** Roughly, which is enough: a wrong guess costs only a look at the saved output. */
function pipelinesOf(command: string): string[][] {
  const bare = (stage: string): string => stage.replace(/^[\s(]*(?:\w+=\S* +|time +|timeout \S+ +|npx +)*/, '').trim();
  return command.split(/&&|\|\||[;\n]/).map((pipeline) => pipeline.split('|').map(bare));
}

/** Whether the command prints files, in which a carriage return is content. */
export function showsFiles(command: string): boolean {
  return pipelinesOf(command).some(([first = '']) => VIEWER.test(first));
}

/** Whether the model chose what to see, by a file's name or through a filter. */
export function isView(command: string): boolean {
  return pipelinesOf(command).some((stages) => VIEWER.test(stages.at(-1) ?? ''));
}

/** Whether output tells of a build or a test run. */
export function isLog(command: string, text: string): boolean {
  if (
    pipelinesOf(command)
      .flat()
      .some((stage) => BUILDER.test(stage))
  )
    return true;
  return SUMMARY.test(text.slice(-SUMMARY_CHARACTERS)) || passingShare(text) > 1 / 4;
}

/** How much of the start of a text is lines for tests that passed. */
export function passingShare(text: string): number {
  const lines = text.slice(0, SAMPLE_CHARACTERS).split('\n');
  const passes = lines.filter((line) => PASSED.test(line));
  return passes.join('').length / lines.join('').length;
}
