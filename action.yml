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
  pattern:
    description: A regular expression for the linter's lines, if Checkrein doesn't know its format.
  block-on:
    description: A linter's lowest level that blocks. The default is error.
  validator:
    description: A model or a command that checks each finding against the code.
  exclude:
    description: Files to leave out of the review, one pattern a line, as in .gitignore.
  max-cost:
    description: The most to spend on models, in US dollars.
  max-tokens:
    description: The most tokens to spend on models.
  max-output-tokens:
    description: The most tokens in one answer of a model, thinking included.
  max-tool-calls:
    description: How often a model may read or search the repository for one question. 0 gives it no tools.
  timeout:
    description: The seconds that each command or request may take.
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
    description: Whether to check out the pull request's head. If not, the job has checked out the head or the merge commit, with its history.
    default: "true"
  token:
    description: The token that posts. No reviewer gets it.
    default: ${{ github.token }}
  login:
    description: The token's account, if the forge won't say.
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
        update-environment: false # The job's own Python stays first on its PATH.

    - name: Install Checkrein
      shell: bash
      working-directory: ${{ runner.temp }} # Away from the pull request's files, which Python would import.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # On a self-hosted runner, this Python can't find its own library without being told where it is.
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv --clear checkrein
        checkrein/bin/pip install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" \
          "${GITHUB_ACTION_PATH}[models,postgres]"
        # Commands get the job's own library path back, or the job's Python could load this one's library.
        start='import os, sys; from checkrein.__main__ import start
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("JOB_LIBRARIES"); sys.argv[0] = "checkrein"; start()'
        printf '#!/usr/bin/env bash\nJOB_LIBRARIES=%s LD_LIBRARY_PATH=%q exec %q -I -c %q "$@"\n' \
          "\$LD_LIBRARY_PATH" "$LD_LIBRARY_PATH" "$PWD/checkrein/bin/python" "$start" > checkrein/bin/checkrein
        chmod +x checkrein/bin/checkrein

    - name: Read the earlier reviews
      shell: bash
      env:
        CHECKREIN_FORGE_TOKEN: ${{ inputs.token }}
        AGENT: ${{ inputs.agent }}
        LOGIN: ${{ inputs.login }}
      run: |
        "$RUNNER_TEMP/checkrein/bin/checkrein" review history --agent "$AGENT" --api-url "$GITHUB_API_URL" \
          ${LOGIN:+--login "$LOGIN"} --out "$RUNNER_TEMP/checkrein-history.json"

    - id: review
      name: Review
      shell: bash
      env:
        BASE: ${{ github.event.pull_request.base.sha }}
        HEAD: ${{ github.event.pull_request.head.sha }}
        MODEL: ${{ inputs.model }}
        BASE_URL: ${{ inputs.base-url }}
        COMMAND: ${{ inputs.command }}
        LINTER: ${{ inputs.linter }}
        PATTERN: ${{ inputs.pattern }}
        BLOCK_ON: ${{ inputs.block-on }}
        VALIDATOR: ${{ inputs.validator }}
        EXCLUDE: ${{ inputs.exclude }}
        MAX_COST: ${{ inputs.max-cost }}
        MAX_TOKENS: ${{ inputs.max-tokens }}
        MAX_OUTPUT_TOKENS: ${{ inputs.max-output-tokens }}
        MAX_TOOL_CALLS: ${{ inputs.max-tool-calls }}
        TIMEOUT: ${{ inputs.timeout }}
      run: |
        # A merge commit also has the base's newest commits, which aren't the pull request's.
        if merged=$(git rev-parse --quiet --verify HEAD^2) && [ "$merged" = "$HEAD" ]; then
          BASE=$(git rev-parse HEAD^1)
        fi
        options=(--base "$BASE" --out "$RUNNER_TEMP/checkrein-audit" --history "$RUNNER_TEMP/checkrein-history.json")
        for option in model base-url command linter pattern block-on validator timeout \
          max-cost max-tokens max-output-tokens max-tool-calls; do
          variable=$(tr 'a-z-' 'A-Z_' <<< "$option")
          [ -z "${!variable}" ] || options+=("--$option=${!variable}")
        done
        while read -r glob; do
          [ -z "$glob" ] || options+=("--exclude=$glob")
        done <<< "$EXCLUDE"
        status=0
        "$RUNNER_TEMP/checkrein/bin/checkrein" review run "${options[@]}" --format markdown \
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
        LOGIN: ${{ inputs.login }}
        APPROVE: ${{ inputs.approve }}
      run: |
        own=$(mktemp -d "$RUNNER_TEMP/checkrein-store.XXXXXX")
        trap 'rm -r "$own"' EXIT
        export CHECKREIN_STORE=${STORE:-sqlite:///$own/store.db} CHECKREIN_KEY_FILE=$own/key
        [ -z "$KEY" ] || printf '%s\n' "$KEY" > "$CHECKREIN_KEY_FILE"
        options=(--from "$RUNNER_TEMP/checkrein-audit" --agent "$AGENT" --api-url "$GITHUB_API_URL" --run "$GITHUB_RUN_ID")
        [ "$APPROVE" != true ] || options+=(--approve)
        [ -z "$LOGIN" ] || options+=(--login "$LOGIN")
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
