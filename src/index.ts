export { query } from './library/query.ts';
export { tool } from './library/tool.ts';
