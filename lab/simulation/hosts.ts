export const SIMULATED_SSH_PORT = 2200;

/** As a stack file lists it. */
export function simulatedHost(number: number): { name: string; address: string; ssh: { host: string; port: number } } {
  const end = `${number >> 8}.${number & 255}`;
  return { name: `n${number}`, address: `10.78.${end}`, ssh: { host: `127.1.${end}`, port: SIMULATED_SSH_PORT } };
}
