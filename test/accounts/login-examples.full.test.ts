import { describe, expect, test } from "vitest";
import { blocksOf, readPage } from "../support/docs.ts";
import { mockServer } from "../support/endpoints.ts";
import { open, project, skill } from "../support/project.ts";

const [, recipes] = readPage("docs/guides/apis.md").split("## APIs with a login of their own");
const examples = Object.assign({}, ...blocksOf(recipes).map(({ body }) => JSON.parse(body).connections));
const [ID, SECRET] = ["the-app-id", "the-app-secret"];

/** Each vendor's login and replies. A reply is a status and a body. */
const VENDORS = {
  feishu: {
    variables: ["FEISHU_APP_ID", "FEISHU_APP_SECRET"],
    login: "POST /open-apis/auth/v3/tenant_access_token/internal",
    credentialsOf: ({ body }) => [body.app_id, body.app_secret],
    tokenOf: ({ headers }) => headers.authorization?.replace("Bearer ", ""),
    granted: (token) => [200, { code: 0, msg: "ok", tenant_access_token: token, expire: 7200 }],
    refused: [200, { code: 10014, msg: "app secret invalid" }],
    stale: [400, { code: 99991663, msg: "Invalid access token for authorization" }],
    done: [200, { code: 0, msg: "success", data: {} }],
  },
  wecom: {
    variables: ["WECOM_CORP_ID", "WECOM_SECRET"],
    login: "GET /cgi-bin/gettoken",
    credentialsOf: ({ query }) => [query.corpid, query.corpsecret],
    tokenOf: ({ query }) => query.access_token,
    granted: (token) => [200, { errcode: 0, errmsg: "ok", access_token: token, expires_in: 7200 }],
    refused: [200, { errcode: 40001, errmsg: "invalid credential" }],
    stale: [200, { errcode: 42001, errmsg: "access_token expired" }],
    done: [200, { errcode: 0, errmsg: "ok" }],
  },
  dingtalk: {
    variables: ["DINGTALK_APP_KEY", "DINGTALK_APP_SECRET"],
    login: "POST /v1.0/oauth2/accessToken",
    credentialsOf: ({ body }) => [body.appKey, body.appSecret],
    tokenOf: ({ headers }) => headers["x-acs-dingtalk-access-token"],
    granted: (token) => [200, { accessToken: token, expireIn: 7200 }],
    refused: [400, { code: "invalidClientIdOrSecret", message: "无效的clientId或者clientSecret" }],
    stale: [400, { code: "InvalidAuthentication", message: "不合法的access_token" }],
    done: [200, { processQueryKey: "sent" }],
  },
};

describe.each(Object.entries(VENDORS))("the guide's login for %s, against a mock", (name, vendor) => {
  async function started(secret = SECRET) {
    const state = { logins: 0, token: "none yet" };
    const replyTo = (request) => {
      const { pathname, searchParams } = new URL(request.url, "http://mock");
      const seen = { ...request, query: Object.fromEntries(searchParams) };
      if (`${request.method} ${pathname}` !== vendor.login)
        return vendor.tokenOf(seen) === state.token ? vendor.done : vendor.stale;
      if (`${vendor.credentialsOf(seen)}` !== `${[ID, SECRET]}`) return vendor.refused;
      state.token = `token-number-${++state.logins}`;
      return vendor.granted(state.token);
    };
    const { url } = await mockServer((request, response) => {
      const [status, body] = replyTo(request);
      response.statusCode = status;
      return body;
    });
    const { http } = examples[name];
    const connections = { [name]: { http: { ...http, baseUrl: url + new URL(http.baseUrl).pathname } } };
    const send = skill("send", { http: { connection: name, method: "POST", url: "/send", body: { text: "你好" } } });
    const env = { [vendor.variables[0]]: ID, [vendor.variables[1]]: secret };
    const { skills } = await open(project({ connections, skills: [send] }), env, { watch: false });
    return { state, send: () => skills.call("send", {}) };
  }

  test("keeps its token until a reply says that it is stale", async () => {
    const { state, send } = await started();
    const done = { ok: true, result: vendor.done[1] };
    expect([await send(), await send(), state.logins]).toMatchObject([done, done, 1]);
    state.token = "withdrawn early";
    expect([await send(), state.logins]).toMatchObject([done, 2]);
  });

  test("passes on why a secret is refused, without the secret", async () => {
    const { error } = await (await started("a-wrong-secret")).send();
    expect(error.code).toBe("SKILL_UNAVAILABLE");
    expect(error.message).toContain(Object.values(vendor.refused[1])[1]);
    expect(error.message).not.toContain("a-wrong-secret");
  });
});
