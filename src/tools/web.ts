export function webUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error(`"${text}" is not an http or https URL.`);
  if (url.username || url.password) throw new Error('A URL with a user name or password is not fetched.');
  return url;
}
