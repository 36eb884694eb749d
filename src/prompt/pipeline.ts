import type { Catalog } from '../config/catalog.ts';
import type { AgentType } from '../config/definitions.ts';
import type { OutputStyle } from '../config/output-styles.ts';
import type { Baseline } from '../core/entry.ts';
import { oneOf } from '../core/errors.ts';
import type { ModelInfo } from '../core/models.ts';
import type { Options } from '../core/options.ts';
import {
  type Item,
  LAYOUT_NAMES,
  type LayoutName,
  SECTION_NAMES,
  type Section,
  type Skipped,
} from '../core/section.ts';
import { shortHash } from '../host/hash.ts';
import type { MemorySources } from './memories.ts';
import { coreSection } from './sections/core.ts';
import { environmentSection } from './sections/environment.ts';
import { type InstructionSources, instructionsSection } from './sections/instructions.ts';
import { memorySection } from './sections/memory.ts';
import { skillsSection } from './sections/skills.ts';
import { toolsSection } from './sections/tools.ts';

export interface Pipeline {
  sections: readonly Section[];
  /** What the user chose for the prefix, under the name that a notice gives it. */
  choices: Record<string, string>;
  /** Set by the user, or `portable` where the endpoint has rejected a system message. */
  layout: LayoutName | undefined;
  /** Of the agent's connection at the time. */
  firstParty: boolean;
  /** The user gave the system prompt, so no other section may join it in `system`. */
  ownSystemPrompt: boolean;
}

export interface PipelineSources extends InstructionSources, MemorySources {
  options: Pick<Options, 'systemPrompt' | 'appendSystemPrompt' | 'omitSections' | 'tools' | 'promptLayout'>;
  catalog: Catalog;
  outputStyle: OutputStyle;
  mcp: { skipped: Skipped[] };
}

export const LAYOUT_CHOICE = 'prompt layout';

const NO_CORE: Item = { id: 'core', origin: '--omit-sections', text: '' };

/** `type` gives the core prompt. A subagent's pipeline leaves out more sections. */
export function createPipeline(
  config: PipelineSources,
  mcpInstructions: () => Item[],
  type?: AgentType,
  isSubagent = false,
): Omit<Pipeline, 'firstParty'> {
  const {
    systemPrompt,
    appendSystemPrompt,
    omitSections = [],
    promptLayout: layout = config.settings.promptLayout,
  } = config.options;
  const agentType = type && { id: type.name, origin: type.origin, text: type.prompt };
  const omit = [...omitSections, ...(isSubagent ? leftOutFor(type) : [])];

  for (const name of omitSections) oneOf(SECTION_NAMES, name, 'section');
  const own = isSubagent ? undefined : ownPrompt(systemPrompt);
  const given = coreSection(appendSystemPrompt, own ?? NO_CORE);
  const core = coreSection(appendSystemPrompt, own ?? agentType, isSubagent ? undefined : config.outputStyle);
  const sections = [
    toolsSection({ mcpInstructions, guides: !own, isAgentType: agentType !== undefined }),
    skillsSection(config.catalog, config.mcp.skipped),
    memorySection(config, !isSubagent),
    instructionsSection(config),
    environmentSection(),
  ];

  return {
    // What the flags give as text stays, also without the section that it belongs to.
    sections: [omit.includes('core') ? given : core, ...sections.filter(({ name }) => !omit.includes(name))],
    choices: choicesIn(config, type?.name, layout),
    layout: layout === undefined ? undefined : oneOf(LAYOUT_NAMES, layout, LAYOUT_CHOICE),
    ownSystemPrompt: Boolean(own),
  };
}

function leftOutFor(subagent: AgentType | undefined): string[] {
  return subagent?.omitClaudeMd ? ['memory', 'instructions'] : ['memory'];
}

function ownPrompt(text: string | undefined): Item | undefined {
  return text === undefined ? undefined : { id: 'core', origin: '--system-prompt', text };
}

function choicesIn(
  { options, sources, outputStyle }: PipelineSources,
  agentType?: string,
  layout = '',
): Pipeline['choices'] {
  const { systemPrompt, appendSystemPrompt, omitSections = [], tools = ['default'] } = options;
  return {
    'system prompt': shortHash(JSON.stringify([systemPrompt, appendSystemPrompt, agentType])),
    'choice of sections': omitSections.toSorted().join(),
    'choice of tools': tools.toSorted().join(),
    'choice of setting sources': [...sources].sort().join(),
    'output style': outputStyle.name,
    [LAYOUT_CHOICE]: layout,
  };
}

/** A conversation keeps its layout unless the user asks for another, or the model cannot take it. */
export function layoutFor({ layout, firstParty }: Pipeline, model: ModelInfo, logged?: Baseline): LayoutName {
  const askedBefore = logged?.choices[LAYOUT_CHOICE];
  // Native was asked for then too, so the endpoint has rejected it.
  if (logged?.layout === 'portable' && (!layout || layout === askedBefore)) return 'portable';
  if (layout) return layout;
  if (logged?.systemMessage.length === 0) return 'native';
  return model.systemMessages && (firstParty || askedBefore === 'native') ? 'native' : 'portable';
}
