import type { SkillInfo } from "../../core/values/types.ts";

/** The skills whose name, title or tags hold a text: that very name first, then those that begin with it. */
export function matching(skills: SkillInfo[], text: string): SkillInfo[] {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return skills;
  const rankOf = ({ name }: SkillInfo) => {
    const place = name.toLowerCase().indexOf(wanted);
    return place === 0 ? Number(name.length > wanted.length) : place > 0 ? 2 : 3;
  };
  return skills
    .filter(({ name, title = "", tags = [] }) => `${name} ${title} ${tags}`.toLowerCase().includes(wanted))
    .sort((a, b) => rankOf(a) - rankOf(b));
}
