import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import description from '../../prompts/tools/bash.md';
import say from '../../prompts/tools/bash-notes.md';
import { within } from '../core/abort.ts';
import type { JobEnd } from '../core/background.ts';
import { attempt, messageOf } from '../core/errors.ts';
import type { Confine } from '../core/sandbox.ts';
import { MB, sizeText } from '../core/size.ts';
import { countIn, isOn } from '../core/switches.ts';
import { clip } from '../core/text.ts';
import { defineTool, type Safeguards, type ToolContext, type ToolOutput } from '../core/tool.ts';
import { resultBytes } from '../core/window.ts';
import { ABORTED, BASH_FLAGS, type ProcessExit, runProcess } from '../host/process.ts';
import { BOOLEAN, NUMBER, objectOf, STRING, type TypeOf } from './parameters.ts';
import { exitOneIsAnswer } from './shell/answers.ts';
import { chosenBash, launchOf } from './shell/launch.ts';
import { Output, SHOWN_BYTES } from './shell/output.ts';
import { LOG_BYTES, present } from './shell/present.ts';
import { type UserShell, userShell } from './shell/user-shell.ts';
import { attend, PROGRESS_BYTES, waitForTask } from './shell/wait.ts';

const parameters = { timeout: NUMBER, description: STRING, dangerouslyDisableSandbox: BOOLEAN };
const schema = objectOf({ command: STRING }, { ...parameters, run_in_background: BOOLEAN });
export type BashInput = TypeOf<typeof schema>;

export const bashTool = defineTool<BashInput>({
  name: 'Bash',
  description,
  schema,
  plan(input, context) {
    const { command } = input;
    if (command.includes('\0')) throw new Error('A command cannot hold a NUL character.');
    const cwd = context.workspace.shellCwd;
    const awaited = WAIT.exec(command)?.[1];
    if (awaited) {
      // As a command, it holds back the calls that follow it.
      const effect = { kind: 'run', command: 'wait', cwd } as const;
      return { title: command, effects: [effect], run: () => waitForTask(awaited, input, context) };
    }
    let warm: Shell | undefined;
    return {
      title: command,
      effects: [{ kind: 'run', command, cwd, unconfined: input.dangerouslyDisableSandbox }],
      preview: () => ({ kind: 'command', command, description: input.description }),
      warmUp() {
        // Bash would run that file at once.
        if (!context.workspace.env.BASH_ENV) warm = attempt(() => startShell(input, cwd, context, {}));
        return () => warm?.command.stopping.abort();
      },
      run(confine, safeguards) {
        const shell = warm ?? startShell(input, cwd, context, { confine });
        warm = undefined;
        shell.command.safeguards = safeguards;
        return runIn(shell, context);
      },
    };
  },
});

/** Where the user has turned background tasks off. */
export const foregroundBashTool = defineTool<BashInput>({
  ...bashTool,
  description: say('foreground-tool'),
  schema: objectOf({ command: STRING }, parameters),
});

/** For a `!` line, which has the user's aliases and functions, and the terminal if it turns to it. */
export const userShellTool = defineTool<BashInput>({
  ...bashTool,
  async plan(input, context) {
    const planned = await bashTool.plan(input, context);
    if (WAIT.test(input.command)) return planned;
    const { workspace } = context;
    return {
      ...planned,
      warmUp: undefined,
      run: async () =>
        runIn(startShell(input, workspace.shellCwd, context, { user: await userShell(context) }), context),
    };
  },
});

/** No shell knows a task's id, so this one command is answered here. */
const WAIT = /^\s*wait (b[\da-f]{6})\s*$/;
const SUCCESS = 'Exit code 0';
const MAX_OUTPUT_BYTES = 1024 * MB;
/** After an interrupt, the output so far is handed in this soon, even if the command is slow to end. */
const HAND_IN_MS = 300;

/** The second form still works in a folder that the command has deleted. */
const REPORT_CWD = 'builtin pwd -P >&9 || builtin echo "$PWD" >&9';

interface Command extends BashInput {
  user?: UserShell;
  id: string;
  cwd: string;
  output: Output;
  stopping: AbortController;
  startedAt: number;
  confine?: Confine;
  /** A waiting shell gets them with its command. */
  safeguards?: Safeguards;
  /** What they and the sandbox have to say, once the command has ended. */
  notes: string[];
}

/** It waits for its command until `release`. */
interface Shell {
  command: Command;
  running: Promise<ProcessExit>;
  release(): void;
}

function startShell(
  input: BashInput,
  shellCwd: string,
  context: ToolContext,
  { user, confine }: Pick<Command, 'user' | 'confine'>,
): Shell {
  // Meant for one folder, the command could do harm in another.
  const located = context.workspace.locate?.(shellCwd) ?? shellCwd;
  if (!existsSync(located)) throw new Error(`The command was not run. ${moveTo(shellCwd, context)}`);
  const cwd = confine ? shellCwd : located;
  context.signal.throwIfAborted();
  const id = `b${randomUUID().slice(0, 6)}`;
  const output = new Output(join(context.workspace.outputDir, `${id}.log`));
  const command = {
    ...input,
    user,
    id,
    cwd,
    output,
    stopping: new AbortController(),
    startedAt: Date.now(),
    confine,
    notes: [],
  };
  let release = (): void => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const running = execute(command, released, context);
  // A failure to start is reported by the call that uses the shell.
  running.catch(() => {});
  return { command, running, release };
}

async function runIn({ command, running, release }: Shell, context: ToolContext): Promise<ToolOutput> {
  release();
  if (command.run_in_background) return keepInBackground(command, running, context);
  const { workspace } = context;
  const { output, stopping } = command;
  const early = await attend(running, () => output.tail(PROGRESS_BYTES), command.timeout, context);
  if (typeof early === 'object') return keepInBackground(command, running, context, early.note);
  if (early) stopping.abort();
  const exit = await (early ? within(HAND_IN_MS, running).then((handedIn = ABORTED) => handedIn) : running);
  const failure = early === 'timed out' ? say('killed') : failureOf(exit, output);
  const isError =
    Boolean(failure) && !(failure === 'Exit code 1' && exitOneIsAnswer(command.command, output.tail(1000)));
  const stdout = shown(command, SHOWN_BYTES, context, isError);
  // Bash may have warned of something, such as a missing locale, before the script took over its stderr.
  const finalCwd = /(?:^|\n)(\/.*)\n$/.exec(exit.stderr)?.[1] ?? command.cwd;
  const staysPut = isOn(workspace.env.CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR) && finalCwd !== workspace.cwd;
  const move = staysPut ? say('cwd-kept', { cwd: workspace.cwd }) : moveTo(finalCwd, context);
  if (staysPut) workspace.moveShell(workspace.cwd);
  const notes = [
    wrapperComplaint(exit, context),
    failure,
    ...command.notes,
    exit.leftover && say('leftover', { id: command.id }),
    move,
  ];
  return {
    content: [stdout, ...notes].filter(Boolean).join('\n'),
    isError,
    seen: move ? { environment: { shell: workspace.shellCwd } } : undefined,
    data: { stdout, stderr: '', interrupted: exit.aborted },
  };
}

/** Only a wrapper that refuses the command, or cannot start, still speaks on stderr. */
function wrapperComplaint({ code, stderr }: ProcessExit, { workspace }: ToolContext): string {
  return code !== 0 && workspace.env.CLAUDE_CODE_SHELL_PREFIX ? stderr.replace(/(^|\n)\/\S*\n$/, '').trim() : '';
}

/** `why` is for a command that began in the foreground. */
function keepInBackground(command: Command, running: Promise<ProcessExit>, context: ToolContext, why = ''): ToolOutput {
  const { id, output, stopping, startedAt } = command;
  const title = command.description ?? command.command;
  output.startFile();
  const done = running
    .then((exit) => failureOf(exit, output) ?? SUCCESS, messageOf)
    .then((ending): JobEnd => {
      // Whoever stopped it knows.
      if (stopping.signal.aborted && output.size <= MAX_OUTPUT_BYTES) return { failure: 'stopped' };
      const tail = [shown(command, LOG_BYTES, context, ending !== SUCCESS), ...command.notes].join('\n');
      const values = { id, title: clip(title, 200), ending, path: output.path, tail };
      const report = { section: 'conversation', origin: `Bash ${id}`, text: say('ended', values).trimEnd() };
      return { report, failure: ending === SUCCESS ? undefined : ending };
    });
  const tail = (): string => output.tail(PROGRESS_BYTES);
  const outputIn = (folder: string): string => output.linkInto(folder);
  context.background.add({ id, kind: 'command', title, startedAt, done, tail, outputIn, stop: () => stopping.abort() });
  const stdout = shown(command, LOG_BYTES, context);
  return {
    content: [stdout, why, say('started', { id, path: output.path })].filter(Boolean).join('\n'),
    summary: `running in the background as ${id}`,
    data: { stdout, stderr: '', interrupted: false, backgroundTaskId: id },
  };
}

async function execute(
  call: Command,
  released: Promise<void>,
  { workspace, background }: ToolContext,
): Promise<ProcessExit> {
  const { id, command, cwd, output, stopping, user, confine, notes, run_in_background } = call;
  const lastStep = run_in_background ? 'wait' : REPORT_CWD;
  const { script, input, env } = launchOf((user?.definitions ?? '') + command, cwd, lastStep, workspace);
  const plain = { file: chosenBash(env) ?? 'bash', args: [...BASH_FLAGS, script], cwd, env };
  const confined = await confine?.(plain, command);
  const launch = confined ?? plain;
  const exit = await runProcess(launch.file, launch.args, {
    cwd: launch.cwd,
    env: launch.env,
    input: released.then(() => input),
    signal: stopping.signal,
    realPipe: true,
    terminal: user?.terminal,
    keepBytes: 8192,
    onOutput(chunk, stream) {
      if (stream === 'stdout') output.add(call.safeguards?.mask?.stream(chunk) ?? chunk);
      if (output.size > MAX_OUTPUT_BYTES) stopping.abort();
    },
  }).finally(() => {
    if (call.safeguards?.mask) output.add(call.safeguards.mask.stream());
    output.close();
  });
  // Until the script has taken over its stderr, only the sandbox itself can have failed.
  if (confined && /^(bwrap|nsenter): /.test(exit.stderr)) notes.push(exit.stderr.trim());
  const { finish } = { ...call.safeguards, ...confined };
  notes.push(...((await finish?.(output.tail(PROGRESS_BYTES), exit.code !== 0)) ?? []));
  const free = background.find(id) ? `${id}-rest` : id;
  if (exit.leftover) background.add({ id: free, kind: 'command', title: command, ...exit.leftover });
  return exit;
}

function shown({ output, command }: Command, usual: number, context: ToolContext, hasFailed?: boolean): string {
  const chosen = countIn(context.workspace.env.BASH_MAX_OUTPUT_LENGTH) ?? SHOWN_BYTES;
  const limit = usual === SHOWN_BYTES ? chosen : Math.min(chosen, usual);
  return present(output, command, resultBytes(limit, context.contextWindow), hasFailed).replace(/(?<!\n)\n+$/, '');
}

function failureOf({ code, aborted }: ProcessExit, output: Output): string | undefined {
  if (output.size > MAX_OUTPUT_BYTES) return say('flood', { size: sizeText(MAX_OUTPUT_BYTES) });
  if (aborted) return say('interrupted');
  return code === 0 ? undefined : `Exit code ${code}`;
}

/** Returns what the model must be told, if anything. */
function moveTo(folder: string, { workspace }: ToolContext): string | undefined {
  const before = workspace.shellCwd;
  const exists = existsSync(workspace.locate?.(folder) ?? folder);
  workspace.moveShell(exists ? folder : workspace.cwd);
  if (!exists) return say('cwd-gone', { gone: folder, cwd: workspace.cwd });
  return folder === before ? undefined : say('cwd', { cwd: folder });
}
