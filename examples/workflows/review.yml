on: pull_request
permissions: { contents: read, pull-requests: write }
concurrency: review-${{ github.event.number }}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/checkrein@main # Your copy of this repository, best pinned to a commit.
        with: { model: "anthropic:claude-sonnet-5-5", max-cost: "1" }
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
