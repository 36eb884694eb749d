import assert from 'node:assert';
import test from 'node:test';
import { median } from './median.js';

test('orders by value', () => assert.equal(median([10, 9, 2]), 9));
