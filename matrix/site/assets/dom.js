// Children that are strings become text, so nothing from a note or a device is ever parsed as HTML.
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.flat(2).filter((child) => child || child === 0));
  return made;
}

// The one exception is a vendor's remark, which `render` has already reduced to the tags on its allow-list.
export const sanitised = (html) => Object.assign(element("div", { class: "remark" }), { innerHTML: html });

export function wording(index, language) {
  const say = (key, values = {}) => index.words[language][key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
  const status = (letter) => index.marks[letter.toLowerCase()]?.[0];
  return {
    language,
    say,
    status,
    mark: (letter) => index.marks[letter.toLowerCase()]?.[1] ?? "",
    label: (letter) => (status(letter) ? say(`short.${status(letter)}`) : say("explorer.absent")),
  };
}
