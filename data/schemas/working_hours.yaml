income: {min: -1000, max: 20000}
age: {min: 14, max: 100}
education: {min: 0, max: 25}
child5: {min: 0, max: 10}
child13: {min: 0, max: 10}
child17: {min: 0, max: 10}
nonwhite: [0, 1]
owned: [0, 1]
mortgage: [0, 1]
occupation: [fr, mp, other, swcc]
unemp: {min: 0, max: 50}
hours: {min: 0, max: 8760}
