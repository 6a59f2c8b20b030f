# Set the repository variable KUBESTEAD_STACKS to a JSON list, such as ["staging", "prod"]. See docs/pull-requests.md.
name: preview
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read
concurrency:
  group: preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  # It has no secrets, so it runs for forks too.
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 22 }
      - run: npm ci
      # A stack with a Pulumi ESC environment needs a login, so its preview checks it.
      - run: for file in Pulumi.*.yaml; do grep -q '^environment:' "$file" || npx kubestead check "$file"; done

  preview:
    if: vars.KUBESTEAD_STACKS != '' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ${{ vars.KUBESTEAD_RUNNER || 'ubuntu-latest' }}
    # The branch's code gets this environment's secrets, so give it required reviewers.
    environment: ${{ matrix.stack }}-preview
    permissions:
      contents: read
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(vars.KUBESTEAD_STACKS) }}
    env:
      STACK: ${{ matrix.stack }}
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: ./.github/actions/setup
      - name: Preview
        shell: bash
        env:
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          AGREED: ${{ contains(github.event.pull_request.labels.*.name, 'destructive') }}
        run: |
          flags=()
          [ "$AGREED" = true ] || flags=(--fail-on-destructive)
          pulumi preview --stack "$STACK" --json --policy-pack "$KUBESTEAD_POLICIES" |
            npx kubestead report "${flags[@]}" >"$RUNNER_TEMP/report.md"
      - name: Keep one comment for the stack
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          export MARK="<!-- kubestead: $STACK -->"
          [ -s "$RUNNER_TEMP/report.md" ] || echo "The preview of $STACK did not run. See the job's log." >"$RUNNER_TEMP/report.md"
          { echo "$MARK"; cat "$RUNNER_TEMP/report.md"; } >"$RUNNER_TEMP/comment.md"
          issues=repos/$GITHUB_REPOSITORY/issues
          id=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id' | head -1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@"$RUNNER_TEMP/comment.md"
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@"$RUNNER_TEMP/comment.md"
          fi
