// Reached through import(), so that a server's process starts while the package loads.
export {
  Client,
  ReadBuffer,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
