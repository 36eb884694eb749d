/** Where one conversation works, and where rewind keeps its records. */
export interface Site {
  cwd: string;
  home: string;
  stateDir: string;
  /** The conversation's own folder. */
  folder: string;
  /** Shared by the conversations in `cwd`. */
  cache: string;
}
