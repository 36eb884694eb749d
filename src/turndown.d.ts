// The library's published types need those of a browser, which would then hold for the whole source.
declare module 'turndown' {
  export interface Element {
    nodeName: string;
    textContent: string;
    innerHTML: string;
    parentNode: Element;
    previousElementSibling: Element | null;
    children: ArrayLike<Element>;
    getAttribute(name: string): string | null;
    hasAttribute(name: string): boolean;
    matches(selector: string): boolean;
    querySelector(selector: string): Element | undefined;
    querySelectorAll(selector: string): ArrayLike<Element>;
    after(text: string): void;
  }

  interface Rule {
    filter: string[] | ((element: Element) => boolean);
    replacement(content: string, element: Element): string;
  }

  export default class Turndown {
    constructor(options: Record<string, string>);
    escape(text: string): string;
    addRule(name: string, rule: Rule): void;
    turndown(html: string): string;
  }
}
