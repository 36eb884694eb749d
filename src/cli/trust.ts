import { Option } from 'commander';
import { loadConfig } from '../config/config.ts';
import { findPlaces } from '../config/places.ts';
import { describeTrust, listPowers, Trust, trustProject } from '../config/trust.ts';
import { surveyRepository } from '../permissions/shell/repository.ts';
import { writeOut } from '../print/streams.ts';
import { commandLine } from './flags.ts';

export async function run(args: string[]): Promise<number> {
  const flags = commandLine('mini-agent trust', 'Turn on what this project can run or allow, as it is now.')
    .option('--show', 'list it and change nothing')
    .addOption(new Option('--revoke', 'turn it all off again').conflicts('show'))
    .parse(args, { from: 'user' })
    .opts<{ show?: boolean; revoke?: boolean }>();
  const options = { cwd: process.cwd(), env: process.env, audience: 'none' } as const;
  if (flags.revoke) {
    const places = findPlaces(options);
    Trust.revoke(places);
    writeOut(`Nothing in ${places.mainRoot} is trusted now.\n`);
    return 0;
  }
  let config = loadConfig(options);
  await surveyRepository(config);
  if (flags.show || config.untrusted.length === 0) {
    writeOut(`${describeTrust(config)}\n`);
    return 0;
  }
  // A link that is now trusted may lead to more.
  for (; config.untrusted.length > 0; config = loadConfig(options)) {
    await trustProject(config);
    writeOut(`${listPowers(config, config.untrusted)}\n`);
  }
  writeOut(
    `\nThese are now trusted in ${config.mainRoot}, each until it changes. \`mini-agent trust --revoke\` undoes it.\n`,
  );
  return 0;
}
