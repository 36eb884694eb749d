export { unlessAborted } from '../core/abort.ts';
