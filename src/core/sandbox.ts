/** What a confined program may see and change. The paths are real, and a deeper one overrides those above it. */
export interface Confinement {
  /** The working folders among the writable ones. */
  folders: string[];
  writable: string[];
  readOnly: string[];
  /** They look empty. */
  hidden: string[];
  /** They cannot be opened, so that git does not take them for emptied. */
  denied: string[];
  /** Those of them that git knows. They show the size and time in its index, so that it takes them for unchanged. */
  tracked?: ReadonlyMap<string, IndexEntry>;
  /** Those that are guarded for their place, so that no folder above them may be renamed. */
  fixed: string[];
  /** Files that show another text than their own. */
  texts?: ReadonlyMap<string, string>;
  /** Readable although a folder above is hidden. */
  visible: string[];
  /** Whether a command may not make this path, should it be missing. */
  isGuarded(path: string): boolean;
  /** Guarded paths that their names do not give away. */
  named: string[];
  /** Differs whenever `isGuarded` does. */
  key: string;
  hidesVariable(name: string, value: string): boolean;
  /** Readable, but their values are masked in the output. */
  secretFiles: string[];
  /** The services on the host's localhost that may be reached. */
  hostPorts: number[];
  allowsSockets: boolean;
  allowsNamespaces: boolean;
  /** Settings that only srt can obey. */
  macOS: { allowUnixSockets?: string[]; allowLocalBinding?: boolean; allowMachLookup?: string[] };
}

export interface IndexEntry {
  size: number;
  seconds: number;
  isExecutable: boolean;
}

/** What to look for in the folders that no listing enters, such as build folders. */
export interface Search {
  /** All working folders that commands can change. */
  tops: string[];
  /** Those of them that lie in no other, and the same for those that commands can see. */
  folders: string[];
  visible: string[];
  /** The rules that have a pattern, if there are any. */
  unreadable?: Patterns;
  unwritable?: Patterns;
}

export interface Patterns {
  /** Differs whenever `covers` does. */
  key: string;
  /** Each path that it covers holds one of these texts, in any case. */
  clues: string[];
  /** The folders outside the working ones in which it has to be searched for. */
  outside: string[];
  covers(this: void, path: string): boolean;
}

/** What a search has found, or the folders that hold it. */
export interface Found {
  /** It has a hard link elsewhere. */
  shared: string[];
  unreadable: string[];
  unwritable: string[];
}

export interface Launch {
  file: string;
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
}

/** One command on its way into the sandbox. */
export interface Confined extends Launch {
  /** Called once it has ended, with the end of its output. Returns what the model must be told. */
  finish(this: void, output: string, hasFailed: boolean): Promise<string[]>;
}

export type Confine = (launch: Launch, command: string) => Promise<Confined>;
