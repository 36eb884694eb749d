import { query, tool } from 'mini-agent';

const stock = { apples: 12, pears: 0 };

const countStock = tool(
  'CountStock',
  'Says how many of a fruit are in stock.',
  { type: 'object', properties: { fruit: { type: 'string' } }, required: ['fruit'] },
  ({ fruit }) => `${stock[fruit] ?? 0} in stock`,
);

const answer = query({
  prompt: 'Do we have apples?',
  options: { systemPrompt: 'You keep a fruit shop. Answer in one line.', tools: [countStock] },
});

for await (const message of answer) {
  if (message.type === 'result') console.log(message.result);
}
