import { ReactWidget } from '@jupyterlab/ui-components';
import type { SessionWidget } from '../../models/open-sessions';

/** A strip above a notebook or a console. It is hidden at first, and as high as the element given to `measure`. */
export abstract class HeaderStrip extends ReactWidget {
  /** The header is laid out by least heights, and knows nothing of wrapped text. */
  private readonly sizer = new ResizeObserver(([{ target }]) => {
    this.node.style.minHeight = `${(target as HTMLElement).offsetHeight}px`;
    this.owner.contentHeader.fit();
  });

  constructor(protected readonly owner: SessionWidget) {
    super();
    this.hide();
  }

  override dispose(): void {
    this.sizer.disconnect();
    super.dispose();
  }

  protected readonly measure = (element: HTMLElement | null): void => {
    this.sizer.disconnect();
    if (element) {
      this.sizer.observe(element);
    }
  };
}
