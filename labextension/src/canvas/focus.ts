/** In the graph and the timeline alike, one step at a time is in the tab order. */
export function focusCurrentStep(within: Element | null, options?: FocusOptions): void {
  within?.querySelector<HTMLElement>('[tabindex="0"]')?.focus(options);
}

/** For a control that is about to disappear, and would drop the focus out of the canvas. */
export function returnFocusToSteps(control: Element): void {
  focusCurrentStep(control.closest(".anb"), { preventScroll: true });
}
