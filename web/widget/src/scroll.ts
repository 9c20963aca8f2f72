// Follows a growing answer while the reader is at the end, and otherwise holds their place.

const NEAR_PX = 32;

export class ScrollKeeper {
  private scroller: Element | null = null;
  private following = true;
  private lastTop = 0;

  constructor(private readonly root: ShadowRoot) {}

  toEnd() {
    this.following = true;
  }

  during(render: () => void) {
    const row = this.following ? null : this.root.querySelector(".message");
    const before = row?.getBoundingClientRect().top ?? 0;
    render();
    this.scroller ??= this.attach();
    // Safari does not hold the place by itself when older messages arrive above.
    const moved = row?.isConnected && row.getBoundingClientRect().top - before;
    if (moved) this.scroller?.scrollBy(0, moved);
  }

  private attach(): Element | null {
    const scroller = this.root.querySelector(".scroller");
    if (!scroller) return null;
    scroller.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = scroller;
      if (scrollHeight - scrollTop - clientHeight < NEAR_PX) this.following = true;
      else if (scrollTop < this.lastTop) this.following = false;
      this.lastTop = scrollTop;
    });
    const sizes = new ResizeObserver(() => {
      if (!this.following) return;
      scroller.scrollTop = scroller.scrollHeight;
      this.lastTop = scroller.scrollTop;
    });
    for (const each of [scroller, ...scroller.children]) sizes.observe(each);
    return scroller;
  }
}
