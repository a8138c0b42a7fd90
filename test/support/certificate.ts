import { execFileSync } from "node:child_process";

/** Writes server.key and a self-signed server.crt, for a name such as "DNS:localhost". */
export function makeCertificate(folder, name, user = {}) {
  const subject = ["-subj", "/CN=test", "-addext", `subjectAltName=${name}`];
  const files = ["-keyout", "server.key", "-out", "server.crt"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...subject, ...files], {
    ...user,
    cwd: folder,
    stdio: "ignore",
  });
  return { certificate: `${folder}/server.crt`, key: `${folder}/server.key` };
}
