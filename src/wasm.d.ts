/** The build turns a WebAssembly file into a chunk that holds it gzipped, in base64. */
declare module '*.wasm' {
  const packed: string;
  export default packed;
}
