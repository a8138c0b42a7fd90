import type { ErrorCode } from "../core/call/errors.ts";
import { language } from "./language.ts";

/** None of these says that nothing has run, which for a workflow only its message can tell. */
const IN_CHINESE: Record<ErrorCode, string> = {
  INVALID_REQUEST: "请求的内容或格式不正确。",
  INVALID_ARGS: "参数不符合要求，请改正后再试。",
  UNAUTHORIZED: "登录已失效，或密钥不正确。",
  FORBIDDEN: "不允许此操作。",
  APPROVAL_REQUIRED: "需要先经过审批。",
  AUTHORIZATION_REQUIRED: "需要先连接账号。",
  DENIED: "审批被拒绝，或未在期限内得到处理。",
  UNKNOWN_TOOL: "没有这个技能，或它未对你开放。",
  NOT_FOUND: "要找的内容不存在，或未对你开放。",
  CONFLICT: "情况已经变化，无法进行此操作。",
  INPUT_REQUIRED: "需要先回答问题。",
  WAITING: "任务尚未结束，稍后会自动继续。",
  CANCELLED: "已被取消。",
  TOO_LARGE: "内容超过了大小限制。",
  SKILL_ERROR: "技能未能完成这项操作。",
  RATE_LIMITED: "调用过于频繁，请稍后再试。",
  SKILL_FAILED: "技能在运行中出错，可能已完成部分工作。",
  INVALID_OUTPUT: "技能已经运行，但返回的结果不符合要求。",
  INTERRUPTED: "运行被中断，结果未知。请先核实是否已生效，再重试。",
  INTERNAL: "服务内部出错，请联系管理员查看日志。",
  LLM_ERROR: "模型服务出错。",
  SKILL_UNAVAILABLE: "技能或它依赖的服务暂时不可用，请稍后再试。",
  LLM_NOT_CONFIGURED: "还没有配置模型。",
  ISSUER_UNAVAILABLE: "暂时无法连接登录服务，请稍后再试。",
  OVERLOADED: "服务繁忙或正在关闭，请稍后再试。",
  KEY_UNAVAILABLE: "缺少所需的加密密钥，请联系管理员。",
  STORE_UNAVAILABLE: "数据库或文件存储暂时不可用，请稍后再试。",
  TIMEOUT: "运行超时，可能已完成部分工作。",
};

/** The service words its errors in English. In Chinese, the meaning of the code comes first, and then those words. */
export function errorText({ code = "", message }: { code?: string; message: string }): string {
  const meaning = language.value !== "en" && Object.hasOwn(IN_CHINESE, code) && IN_CHINESE[code as ErrorCode];
  return meaning ? `${meaning}\n${message}` : message;
}
