import { tenantsSuite } from "./tenants-suite.ts";

tenantsSuite(() => ({}));
