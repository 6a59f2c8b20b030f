name: drift
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  drift:
    if: vars.KUBESTEAD_STACKS != ''
    runs-on: ${{ vars.KUBESTEAD_RUNNER || 'ubuntu-latest' }}
    environment: ${{ matrix.stack }}
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(vars.KUBESTEAD_STACKS) }}
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: ./.github/actions/setup
      - name: Fail if anything has drifted, or could not be asked
        shell: bash
        run: pulumi preview --stack "$STACK" --refresh --expect-no-changes --json | npx kubestead report >>"$GITHUB_STEP_SUMMARY"
        env:
          STACK: ${{ matrix.stack }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
