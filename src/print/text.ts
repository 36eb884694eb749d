export { reportOnStderr } from './streams.ts';
