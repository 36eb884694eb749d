/** Waits for `work`, but no longer than `graceMs` after an interrupt, whether or not it heeds the signal. */
export function unlessAborted<Value>(work: Promise<Value>, signal?: AbortSignal, graceMs = 0): Promise<Value> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const giveUp = (): void => {
      if (graceMs > 0) timer = setTimeout(reject, graceMs, signal.reason);
      else reject(signal.reason);
    };
    if (signal.aborted) giveUp();
    else signal.addEventListener('abort', giveUp);
    void work.then(resolve, reject).then(() => {
      clearTimeout(timer);
      signal.removeEventListener('abort', giveUp);
    });
  });
}

/** What `work` gives, or undefined if it takes longer than `limitMs`. The process stays alive for the wait, and no longer. */
export function within<Value>(limitMs: number, work: Promise<Value> | undefined): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    // Timers run before waiting input is read, so a busy process needs one more round of its event loop.
    const timer = setTimeout(() => setImmediate(resolve, undefined), limitMs);
    void Promise.resolve(work)
      .then(resolve, reject)
      .then(() => clearTimeout(timer));
  });
}
