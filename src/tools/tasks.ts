import describe from '../../prompts/tools/tasks.md';
import type { JsonObject } from '../core/blocks.ts';
import { folded, TASKS_KEY, type Task, tasksOf } from '../core/chain.ts';
import type { Log } from '../core/entry.ts';
import { oncePer } from '../core/once-per.ts';
import { oneAtATime } from '../core/one-at-a-time.ts';
import { defineTool, type Tool, type ToolContext, type ToolOutput } from '../core/tool.ts';
import { enumOf, listOf, objectOf, type Schema, STRING, type TypeOf } from './parameters.ts';

/** Understood, but not worth its place in the schemas. */
type Metadata = { metadata?: JsonObject };
type KeptTask = Task & Metadata;

const DETAILS = { description: STRING, activeForm: STRING };
const CREATE = objectOf({ subject: STRING }, DETAILS);
const STATUS = enumOf('pending', 'in_progress', 'completed', 'deleted');
const UPDATE = objectOf(
  { taskId: STRING },
  {
    status: STATUS,
    subject: STRING,
    ...DETAILS,
    owner: STRING,
    addBlocks: listOf(STRING),
    addBlockedBy: listOf(STRING),
  },
);

/** A deleted task's id is never given again. */
const lastIdOf = folded(
  () => 0,
  (last, entry) =>
    entry.type === 'state' && entry.key === TASKS_KEY
      ? Math.max(last, Number((entry.value as Task[]).at(-1)?.id ?? 0))
      : last,
);

/** Calls run side by side, and a hook may keep one waiting, so each takes its turn at the list. */
const queueOf = oncePer((_log: Log) => oneAtATime());

function taskTool<Input>(
  name: Parameters<typeof describe>[0],
  schema: Schema<Input>,
  title: (input: Input) => string,
  run: (input: Input, tasks: readonly KeptTask[], context: ToolContext) => ToolOutput | Promise<ToolOutput>,
): Tool {
  return defineTool<Input>({
    name,
    description: describe(name),
    schema,
    plan: (input, context) => ({
      title: title(input),
      effects: [],
      run: () => queueOf(context.log)(() => run(input, tasksOf(context.log.chain), context)),
    }),
  });
}

function find(tasks: readonly KeptTask[], wanted: string): KeptTask {
  const task = tasks.find(({ id }) => id === wanted.replace(/^#/, ''));
  if (task) return task;
  throw new Error(`There is no task ${wanted}. The ids are: ${tasks.map(({ id }) => id).join(', ') || 'none'}.`);
}

function lineFor({ id, status, subject, owner, blockedBy = [] }: Task, tasks: readonly Task[]): string {
  const waits = blockedBy.filter((other) => find(tasks, other).status !== 'completed');
  const blocked = waits.length > 0 && `[blocked by ${waits.join(', ')}]`;
  return [`#${id} [${status}] ${subject}`, owner && `(${owner})`, blocked].filter(Boolean).join(' ');
}

function hookFields({ id, subject, description }: Task): JsonObject {
  return { task_id: id, task_subject: subject, task_description: description };
}

async function create(
  input: TypeOf<typeof CREATE> & Metadata,
  tasks: readonly KeptTask[],
  context: ToolContext,
): Promise<ToolOutput> {
  const { log } = context;
  const { subject, description = '', activeForm, metadata } = input;
  const id = String(lastIdOf(log.chain) + 1);
  const task: KeptTask = { id, subject, description, status: 'pending', activeForm, metadata };
  await context.vet('TaskCreated', hookFields(task));
  log.append({ type: 'state', key: TASKS_KEY, value: [...tasks, task] });
  return { content: `Created task ${id}.`, data: { task: { id, subject } } };
}

async function update(
  input: TypeOf<typeof UPDATE> & Metadata,
  before: readonly KeptTask[],
  context: ToolContext,
): Promise<ToolOutput> {
  // Logged entries never change, so the work is done on a copy.
  let tasks = structuredClone(before);
  const task = find(tasks, input.taskId);
  if (input.status === 'completed' && task.status !== 'completed') await context.vet('TaskCompleted', hookFields(task));
  const fields = (['subject', 'description', 'activeForm', 'owner', 'status'] as const).filter((key) => key in input);
  Object.assign(task, Object.fromEntries(fields.map((key) => [key, input[key]])));
  if (input.metadata) task.metadata = { ...task.metadata, ...input.metadata };
  for (const id of input.addBlockedBy ?? []) block(task, find(tasks, id), tasks);
  for (const id of input.addBlocks ?? []) block(find(tasks, id), task, tasks);
  if (input.status === 'deleted') {
    tasks = tasks.filter((other) => other !== task);
    for (const other of tasks) other.blockedBy &&= other.blockedBy.filter((id) => id !== task.id);
  }
  context.log.append({ type: 'state', key: TASKS_KEY, value: tasks });
  return { content: lineFor(task, [...tasks, task]), data: { success: true, taskId: task.id, updatedFields: fields } };
}

function block(task: Task, blocker: Task, tasks: readonly Task[]): void {
  const earlier = new Set([blocker.id]);
  for (const id of earlier) for (const next of find(tasks, id).blockedBy ?? []) earlier.add(next);
  if (earlier.has(task.id)) throw new Error(`Task ${task.id} would then wait for itself.`);
  task.blockedBy = [...new Set([...(task.blockedBy ?? []), blocker.id])];
}

function get({ taskId }: { taskId: string }, tasks: readonly KeptTask[]): ToolOutput {
  const task = find(tasks, taskId);
  const blocks = tasks.filter(({ blockedBy }) => blockedBy?.includes(task.id)).map(({ id }) => id);
  const lines = [
    lineFor(task, tasks),
    task.description,
    blocks.length > 0 && `Blocks: ${blocks.join(', ')}`,
    task.metadata && JSON.stringify(task.metadata),
  ];
  return { content: lines.filter(Boolean).join('\n'), data: { task: { blockedBy: [], ...task, blocks } } };
}

function list(_input: unknown, tasks: readonly KeptTask[]): ToolOutput {
  return { content: tasks.map((task) => lineFor(task, tasks)).join('\n') || 'There are no tasks.', data: { tasks } };
}

export const taskTools: Tool[] = [
  taskTool('TaskCreate', CREATE, ({ subject }) => subject, create),
  taskTool('TaskUpdate', UPDATE, ({ taskId, status = '' }) => `${taskId} ${status}`.trim(), update),
  taskTool('TaskGet', objectOf({ taskId: STRING }), ({ taskId }) => taskId, get),
  taskTool('TaskList', objectOf({}), () => '', list),
];
