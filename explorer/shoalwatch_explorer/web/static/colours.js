// The colours that scripts draw with. Most are Okabe and Ito's, which colour-blind people can tell apart.

export const BLUE = "#0072b2";
export const SKY = "#56b4e9";
export const GREEN = "#009e73";
export const ORANGE = "#e69f00";
export const VERMILION = "#d55e00";
export const PINK = "#cc79a7";
export const YELLOW = "#f0e442";
export const VIOLET = "#7b6fb0";
export const RED = "#b84a00";
export const INK = "#14262f";
export const GREY = "#8a9aa2";
export const PALE_GREY = "#e7ecef";
