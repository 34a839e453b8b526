sex: [female, male]
age: {min: 14, max: 110}
educyr: {min: 0, max: 25, decimals: 2}
farm: [no, yes]
urban: [no, yes]
hhsize: {min: 1, max: 30}
lntotal: {min: 0, max: 20, decimals: 3}
