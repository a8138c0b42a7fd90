export const isLoopback = (address: string): boolean =>
  /^(localhost|(::ffff:)?127(\.\d+){3}|::1|\[::1\])$/.test(address);
