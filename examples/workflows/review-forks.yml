# This event has your secrets and a token that writes, so no step may run the pull request's code.
on:
  pull_request_target:
    types: [labeled]
permissions: { contents: read, pull-requests: write }
concurrency: review-${{ github.event.number }}
jobs:
  review:
    if: github.event.label.name == 'review' # Only those with triage rights can spend your money.
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/checkrein@main
        with: { model: "anthropic:claude-sonnet-5-5", max-cost: "1" }
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
