treadssk: {min: 0, max: 1000}
classk: [regular, regular.with.aide, small.class]
totexpk: {min: 0, max: 60}
sex: [boy, girl]
freelunk: [no, yes]
race: [black, other, white]
tmathssk: {min: 0, max: 1000}
