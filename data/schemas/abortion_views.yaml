year: {min: 1972, max: 2020}
age: {min: 18, max: 110, missing: true}
race: [Black, Other, White]
sex: [Female, Male]
educ: {min: 0, max: 25, missing: true}
partyid: {categories: ['Ind,Near Dem', 'Ind,Near Rep', Independent, Not Str Democrat, Not Str Republican, Other Party, Strong Democrat, Strong Republican], missing: true}
hispanic: {categories: [0, 1], missing: true}
abany: {categories: [0, 1], missing: true}
