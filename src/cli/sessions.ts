import { findPlaces } from '../config/places.ts';
import { UsageError } from '../core/errors.ts';
import { sizeText } from '../core/size.ts';
import { writeError, writeOut } from '../print/streams.ts';
import { ageOf, bytesOf, deleteConversation, labelOf, type Summary, search, summarize } from '../session/browse.ts';
import { branchTo, readContents } from '../session/format.ts';
import { saveExport, toMarkdown } from '../session/markdown.ts';
import { findStored, type Stored, storedAnywhere, storedHere } from '../session/stored.ts';
import { commandLine, plainOptions } from './flags.ts';

interface ListFlags {
  all?: boolean;
  json?: boolean;
}

export async function runSessions(args: string[]): Promise<number> {
  const places = findPlaces(plainOptions());
  const stored = ({ all }: ListFlags): Stored[] => (all ? storedAnywhere(places) : storedHere(places));
  const command = commandLine('mini-agent sessions', 'List, search, export and delete stored conversations.');
  const listing = (usage: string, isDefault = false): typeof command =>
    command
      .command(usage, { isDefault })
      .option('-a, --all', 'of every folder, not only this one')
      .option('--json', 'print a JSON array');

  listing('list', true)
    .description('list them, newest first')
    .allowExcessArguments()
    .action((flags: ListFlags, { args: [word] }: typeof command) => {
      if (word) throw new UsageError(`Unknown sessions command "${word}". Use list, search, export or delete.`);
      show(
        stored(flags).map((one) => summarize(one)),
        flags,
      );
    });
  listing('search <text...>')
    .description('list those in which the text occurs')
    .action((words: string[], flags: ListFlags) =>
      show(search(stored(flags), words.join(' ')), flags, 'with that text '),
    );
  command
    .command('export <id-or-name> [file]')
    .description('print one as Markdown, or write it to a new file')
    .action((wanted: string, file: string | undefined) => {
      const { path, name, title } = summarize(findStored(places, wanted));
      const markdown = toMarkdown(name ?? title, branchTo(readContents(path).entries).chain);
      if (file) saveExport(file, markdown);
      else writeOut(markdown);
    });
  command
    .command('delete <id-or-name...>')
    .description('delete them, with their checkpoints')
    .action(async (wanted: string[]) => {
      for (const summary of wanted.map((one) => summarize(findStored(places, one)))) {
        await deleteConversation(places, summary);
        writeOut(`Deleted ${summary.id}  ${labelOf(summary)}\n`);
      }
    });
  await command.parseAsync(args, { from: 'user' });
  return 0;
}

function show(summaries: Summary[], { all, json }: ListFlags, which = ''): void {
  if (json) {
    const rows = summaries.map(({ modifiedMs, ...rest }) => ({
      ...rest,
      modified: new Date(modifiedMs),
      bytes: bytesOf(rest),
    }));
    return writeOut(`${JSON.stringify(rows, null, 2)}\n`);
  }
  if (summaries.length === 0)
    return writeError(
      `No conversation ${which}was found${all ? '.' : ' in this folder. --all looks in every folder.'}`,
    );
  const lines = summaries.flatMap((summary) => [
    `${summary.id}  ${ageOf(summary.modifiedMs).padEnd(8)}  ${sizeText(bytesOf(summary)).padStart(10)}  ${labelOf(summary)}${all && summary.cwd ? `  (${summary.cwd})` : ''}`,
    ...(summary.excerpt ? [`    ${summary.excerpt}`] : []),
  ]);
  writeOut(`${lines.join('\n')}\n`);
}
