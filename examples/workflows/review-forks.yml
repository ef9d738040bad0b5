# This event has your secrets and a token that writes, so no step may run the pull request's code.
# A public repository must first allow the event, under Settings > Actions > Policies.
on:
  pull_request_target:
    types: [labeled] # Only those with triage rights can spend your money.
permissions: { contents: read, pull-requests: write }
concurrency: review-${{ github.event.number }}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      # Not a condition on the job, because GitHub counts a required check that was skipped as passed.
      - if: ${{ !contains(github.event.pull_request.labels.*.name, 'review') }}
        run: echo "Add the label 'review' to have this pull request reviewed." && exit 1
      - uses: OWNER/checkrein@main
        with: { model: "anthropic:claude-sonnet-5-5", max-cost: "1" }
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
