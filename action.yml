name: mini-agent
description: Runs a prompt in the sandboxed auto mode, and gives back the answer and a patch
inputs:
  prompt:
    description: The task. It is only text, so it may come from an issue or a comment
    required: true
  anthropic-api-key:
    description: For another provider, set its variables in the step's env instead
    default: ""
  args:
    description: More flags for mini-agent, one a line, without quotes. Never put an issue's text here
    default: ""
  working-directory:
    description: A folder of a git checkout
    default: .
outputs:
  result:
    description: The final answer, cut at 100,000 characters
    value: ${{ steps.agent.outputs.result }}
  result-file:
    description: The path of the whole result as JSON, with the cost and the denied calls
    value: ${{ steps.agent.outputs.result-file }}
  patch:
    description: The path of a patch of all that the run changed, for `git apply` in the repository's root
    value: ${{ steps.agent.outputs.patch }}
  changed:
    description: Whether the patch holds anything, as true or false
    value: ${{ steps.agent.outputs.changed }}
runs:
  using: composite
  steps:
    # The job's own Node stays if it can, since the project's commands run on it.
    - id: node
      shell: bash
      run: |
        if node -e 'process.exit(process.versions.node.localeCompare("20.19", "en", { numeric: true }) < 0 ? 1 : 0)'; then
          echo fits=true >> "$GITHUB_OUTPUT"
        fi
    - if: steps.node.outputs.fits != 'true'
      uses: actions/setup-node@v4
      with:
        node-version: 24
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
    # Inputs travel as variables. In the script's own text they would be code.
    - id: agent
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MINI_AGENT_ACTION_PROMPT: ${{ inputs.prompt }}
        MINI_AGENT_ACTION_KEY: ${{ inputs.anthropic-api-key }}
        MINI_AGENT_ACTION_ARGS: ${{ inputs.args }}
      run: exec node "$GITHUB_ACTION_PATH/action/run.js"
