export const basicHeader = (username: string, password = ""): string =>
  `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
