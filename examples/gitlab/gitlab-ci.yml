# Save as .gitlab-ci.yml. Set PULUMI_BACKEND_URL and PULUMI_CONFIG_PASSPHRASE as masked variables,
# each for one environment. Protect STACK-preview with approvals, since its job runs the branch's code.
default:
  image: { name: pulumi/pulumi-nodejs, entrypoint: [""] }
  before_script: [npm ci]

.stacks:
  parallel:
    matrix:
      - STACK: [staging, prod]

preview:
  extends: .stacks
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  environment: $STACK-preview
  script:
    - case ",$CI_MERGE_REQUEST_LABELS," in *,destructive,*) flag= ;; *) flag=--fail-on-destructive ;; esac
    - pulumi preview --stack "$STACK" --json --policy-pack policies | npx kubestead report $flag >report.md
  artifacts: { when: always, expose_as: preview, paths: [report.md] }

apply:
  extends: .stacks
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: $STACK
  resource_group: $STACK
  script: [pulumi up --yes --stack "$STACK" --policy-pack policies]

drift:
  extends: .stacks
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  environment: $STACK
  script:
    - set -o pipefail
    - pulumi preview --stack "$STACK" --refresh --expect-no-changes --json | npx kubestead report
