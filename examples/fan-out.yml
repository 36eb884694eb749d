# Copy this to .github/workflows/, and put mini-agent's repository and a commit of it in place of OWNER and COMMIT.
name: Fan out
on: workflow_dispatch
permissions:
  contents: read
jobs:
  work:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: tests
            task: Fix the failing tests in packages/api
          - name: types
            task: Remove each use of `any` from packages/web
          - name: docs
            task: Bring README.md up to date with the command's --help
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - id: agent
        uses: OWNER/mini-agent@COMMIT
        with:
          prompt: ${{ matrix.task }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          args: |
            --model sonnet
            --max-budget-usd 2
      - if: ${{ !cancelled() && steps.agent.outputs.changed == 'true' }}
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: |
            ${{ steps.agent.outputs.patch }}
            ${{ steps.agent.outputs.result-file }}
