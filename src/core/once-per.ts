/** Remembers what was worked out from an object for as long as that object lives. */
export function oncePer<Key extends object, Value>(work: (key: Key) => Value): (key: Key) => Value {
  const results = new WeakMap<Key, Value>();
  return (key) => {
    if (!results.has(key)) results.set(key, work(key));
    return results.get(key) as Value;
  };
}
