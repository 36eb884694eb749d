import type { ElicitResult } from '@modelcontextprotocol/client';
import type { Agent } from '../agent/agent.ts';
import { asObject, type JsonObject } from '../core/blocks.ts';
import type { HookOutcome } from '../core/hook.ts';
import type { Options } from '../core/options.ts';
import type { ChoiceQuestion } from '../core/question.ts';
import { schemaProblem } from '../core/schema.ts';
import { openInBrowser } from '../host/browser.ts';

/** In the shape that hooks and a host on stream-json get. */
type Elicitation = {
  mcp_server_name: string;
  message: string;
  mode: 'form' | 'url';
  url?: string;
  elicitation_id?: string;
  requested_schema?: JsonObject;
};

interface Field {
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  enumNames?: string[];
  oneOf?: { const: string; title?: string }[];
  anyOf?: Field['oneOf'];
  items?: Field;
}

/** Rejects when the user dismisses the question. */
type Choose = (question: Omit<ChoiceQuestion, 'kind'>) => Promise<string[]>;

const ACTIONS = ['accept', 'decline', 'cancel'] as const;
/** Option values that nobody can type. */
const [KEEP, SKIP] = ['\0keep', '\0skip'];
const DISMISSED = new Error('dismissed');

/** Answers a server's question: through a hook, else the controlling program if it takes it, else the user. */
export async function elicit(
  agent: Agent,
  host: Options['answerElicitation'],
  { server, params, signal }: { server: string; params: JsonObject; signal: AbortSignal },
): Promise<ElicitResult> {
  const { message, mode = 'form', url, elicitationId: elicitation_id, requestedSchema: requested_schema } = params;
  const about = { mcp_server_name: server, mode, elicitation_id };
  const asked = { ...about, message, url, requested_schema } as Elicitation;
  const ask = async (): Promise<ElicitResult | undefined> => {
    const given = await host?.(asked, signal).catch(() => ({}));
    return given ? resultIn(given) : askUser(agent, asked, signal);
  };
  const answer = fromHook(await agent.hook('Elicitation', asked, signal)) ?? (await ask()) ?? { action: 'cancel' };
  return fromHook(await agent.hook('ElicitationResult', { ...about, ...answer }, signal)) ?? answer;
}

function fromHook({ block, specific = {} }: HookOutcome): ElicitResult | undefined {
  return block ? { action: 'decline' } : resultIn(specific);
}

function resultIn({ action: given, content }: JsonObject): ElicitResult | undefined {
  const action = ACTIONS.find((known) => known === given);
  if (action !== 'accept') return action && { action };
  return { action, content: asObject(content) as ElicitResult['content'] };
}

async function askUser(agent: Agent, asked: Elicitation, signal: AbortSignal): Promise<ElicitResult | undefined> {
  const { ask } = agent.run;
  const title = `The MCP server ${asked.mcp_server_name} asks`;
  if (!ask) {
    agent.notify('warning', `${title}, and nobody is here to answer: ${asked.message}`);
    return undefined;
  }
  void agent.hook('Notification', { message: title, notification_type: 'elicitation_dialog' });
  const choose: Choose = async (question) =>
    (await ask({ kind: 'choice', ...question }, signal)) ?? Promise.reject(DISMISSED);
  const agrees = async (label: string, shown: string): Promise<boolean> => {
    const options = [
      { value: 'accept', label },
      { value: 'decline', label: 'Decline' },
    ];
    return (await choose({ title, body: literal(shown), options }))[0] === 'accept';
  };
  try {
    if (asked.url) {
      if (!(await agrees('Open it in the browser', `${asked.message}\n\n${asked.url}`))) return { action: 'decline' };
      openInBrowser(agent.workspace.env, new URL(asked.url));
      return { action: 'accept' };
    }
    const { properties = {}, required = [] } = asked.requested_schema as { properties?: object; required?: string[] };
    const fields = Object.entries(properties) as [string, Field][];
    if (!(await agrees(fields.length > 0 ? 'Answer' : 'Accept', asked.message))) return { action: 'decline' };
    const content: [string, unknown][] = [];
    for (const [name, field] of fields)
      content.push([
        name,
        await askField(
          (one) => choose({ ...one, title: `${asked.mcp_server_name}: ${one.title}` }),
          name,
          field,
          required.includes(name),
        ),
      ]);
    return resultIn({
      action: 'accept',
      content: Object.fromEntries(content.filter(([, value]) => value !== undefined)),
    });
  } catch (error) {
    if (error === DISMISSED) return undefined;
    throw error;
  }
}

/** A server's words are not Markdown, which could hide where a link leads. */
function literal(text: string): string {
  if (!/[[<*_`~&\\]/.test(text)) return text;
  return text.replace(/^/gm, '    ');
}

async function askField(choose: Choose, name: string, field: Field, required: boolean): Promise<unknown> {
  const choices = choicesOf(field.items ?? field);
  const options = [
    ...(field.default === undefined ? [] : [{ value: KEEP, label: `Keep ${JSON.stringify(field.default)}` }]),
    ...choices,
    ...(required || field.default !== undefined ? [] : [{ value: SKIP, label: 'Leave it empty' }]),
  ];
  const question = {
    title: field.title ?? name,
    options,
    multiple: field.type === 'array',
    freeText: choices.length === 0,
  };
  for (let problem = ''; ; ) {
    const values = await choose({ ...question, body: literal(`${field.description ?? ''}\n\n${problem}`.trim()) });
    if (values[0] === KEEP || values[0] === SKIP) return field.default;
    const value = typed(
      field.type,
      values.filter((one) => one !== SKIP),
    );
    problem = schemaProblem({ type: 'object', properties: { [name]: field } }, { [name]: value }) ?? '';
    if (!problem) return value;
  }
}

function choicesOf(field: Field): ChoiceQuestion['options'] {
  if (field.type === 'boolean') return ['Yes', 'No'].map((label) => ({ value: label, label }));
  const titled = (field.oneOf ?? field.anyOf)?.map(({ const: value, title }) => ({ value, label: title ?? value }));
  return titled ?? field.enum?.map((value, index) => ({ value, label: field.enumNames?.[index] ?? value })) ?? [];
}

function typed(type: string | undefined, values: string[]): unknown {
  const [text = ''] = values;
  if (type === 'array') return values;
  if (type === 'boolean') return text === 'Yes';
  return (type === 'number' || type === 'integer') && Number.isFinite(Number(text)) ? Number(text) : text;
}
