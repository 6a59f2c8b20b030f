/** Starts each violation that the policy pack prints, for `kubestead report` to find. */
export const POLICY_LINE = "policy ";
