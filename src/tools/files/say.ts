import texts from '../../../prompts/tools/file-notes.md';
import { phrases } from '../../core/wording.ts';

export const say = phrases(texts);
