export { createFile, replaceContent } from '../../host/save.ts';
