import { Option } from 'commander';
import { findPlaces } from '../config/places.ts';
import { describeTrust, listItems, Trust } from '../config/trust.ts';
import { trustsRepository } from '../permissions/shell/repository.ts';
import { writeOut } from '../print/streams.ts';
import { commandLine, plainConfig, plainOptions } from './flags.ts';

export async function runTrust(args: string[]): Promise<number> {
  const flags = commandLine('mini-agent trust', 'Turn on what this project can run or allow, as it is now.')
    .option('--show', 'list it and change nothing')
    .addOption(new Option('--revoke', 'turn it all off again').conflicts('show'))
    .parse(args, { from: 'user' })
    .opts<{ show?: boolean; revoke?: boolean }>();
  if (flags.revoke) {
    const places = findPlaces(plainOptions());
    Trust.revoke(places);
    writeOut(`Nothing in ${places.mainRoot} is trusted now.\n`);
    return 0;
  }
  let config = plainConfig();
  await trustsRepository(config);
  if (flags.show || config.trust.withheld.length === 0) {
    writeOut(`${describeTrust(config, config.trust)}\n`);
    return 0;
  }
  // A link that is now trusted may lead to more.
  for (; config.trust.withheld.length > 0; config = plainConfig()) {
    await config.trust.save();
    writeOut(`${listItems(config, config.trust.withheld)}\n`);
  }
  writeOut(
    `\nThese are now trusted in ${config.mainRoot}, each until it changes. \`mini-agent trust --revoke\` undoes it.\n`,
  );
  return 0;
}
