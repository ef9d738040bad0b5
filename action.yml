name: Checkrein review
description: Reviews a pull request, puts each finding on its line, and posts one review that can be taken back.

inputs:
  model:
    description: A model, such as anthropic:claude-sonnet-5-5. With no reviewer here, .checkrein/review.toml names them.
  base-url:
    description: A server that is compatible with OpenAI's API.
  command:
    description: A program that reads the diff on standard input, and prints findings.
  linter:
    description: A command whose exit status 1 means that it found something.
  max-cost:
    description: The most to spend on models, in US dollars.
  agent:
    description: Whose review it is. Give each of a repository's review jobs its own.
    default: reviewer
  approve:
    description: Whether to post an APPROVE verdict as an approval.
    default: "false"
  fail:
    description: Whether the job fails unless the verdict is APPROVE.
    default: "true"
  checkout:
    description: Whether to check out the pull request's head. If not, the job has done so, with its history.
    default: "true"
  token:
    description: The token that posts. No reviewer gets it.
    default: ${{ github.token }}
  store:
    description: The URL of a shared store, so that the review is in its list and under its switch.
  key:
    description: The content of the shared store's key file.

outputs:
  verdict:
    description: APPROVE, REQUEST_CHANGES or HOLD_FOR_HUMAN.
    value: ${{ steps.review.outputs.verdict }}

runs:
  using: composite
  steps:
    - if: inputs.checkout == 'true'
      uses: actions/checkout@v5
      with:
        ref: ${{ github.event.pull_request.head.sha }}
        fetch-depth: 0
        persist-credentials: false
        allow-unsafe-pr-checkout: true # Under pull_request_target the files are only read: commands are refused.

    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install Checkrein
      shell: bash
      working-directory: ${{ runner.temp }} # Away from the pull request's files, which Python would import.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv checkrein
        checkrein/bin/pip install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" \
          "${GITHUB_ACTION_PATH}[models,postgres]"

    - id: review
      name: Review
      shell: bash
      env:
        BASE: ${{ github.event.pull_request.base.sha }}
        MODEL: ${{ inputs.model }}
        BASE_URL: ${{ inputs.base-url }}
        COMMAND: ${{ inputs.command }}
        LINTER: ${{ inputs.linter }}
        MAX_COST: ${{ inputs.max-cost }}
      run: |
        status=0
        "$RUNNER_TEMP/checkrein/bin/checkrein" review run --base "$BASE" --out "$RUNNER_TEMP/checkrein-audit" \
          --format markdown ${MODEL:+--model "$MODEL"} ${BASE_URL:+--base-url "$BASE_URL"} \
          ${COMMAND:+--command "$COMMAND"} ${LINTER:+--linter "$LINTER"} ${MAX_COST:+--max-cost "$MAX_COST"} \
          > "$RUNNER_TEMP/checkrein-summary.md" || status=$?
        # A crash also exits with 1, and prints no verdict.
        verdict=$(sed -n '1s/^## //p' "$RUNNER_TEMP/checkrein-summary.md")
        [ -n "$verdict" ] || exit $((status ? status : 1))
        echo "verdict=$verdict" >> "$GITHUB_OUTPUT"
        head -c 1000000 "$RUNNER_TEMP/checkrein-summary.md" >> "$GITHUB_STEP_SUMMARY"

    - uses: actions/upload-artifact@v4
      continue-on-error: true # GitHub Enterprise Server has no version 4, and the review matters more.
      with:
        name: checkrein-${{ inputs.agent }}
        path: ${{ runner.temp }}/checkrein-audit
        overwrite: true

    - name: Post
      shell: bash
      env:
        CHECKREIN_FORGE_TOKEN: ${{ inputs.token }}
        STORE: ${{ inputs.store }}
        KEY: ${{ inputs.key }}
        AGENT: ${{ inputs.agent }}
        APPROVE: ${{ inputs.approve }}
      run: |
        own=$(mktemp -d "$RUNNER_TEMP/checkrein-store.XXXXXX")
        trap 'rm -r "$own"' EXIT
        export CHECKREIN_STORE=${STORE:-sqlite:///$own/store.db} CHECKREIN_KEY_FILE=$own/key
        [ -z "$KEY" ] || printf '%s\n' "$KEY" > "$CHECKREIN_KEY_FILE"
        options=(--from "$RUNNER_TEMP/checkrein-audit" --agent "$AGENT" --api-url "$GITHUB_API_URL" --run "$GITHUB_RUN_ID")
        [ "$APPROVE" != true ] || options+=(--approve)
        # 3 means that the review waits for a person.
        "$RUNNER_TEMP/checkrein/bin/checkrein" review post "${options[@]}" || [ $? -eq 3 ]

    - if: inputs.fail == 'true' && steps.review.outputs.verdict != 'APPROVE'
      name: Fail unless approved
      shell: bash
      env:
        VERDICT: ${{ steps.review.outputs.verdict }}
      run: |
        echo "The verdict is $VERDICT."
        exit 1
