hhi: [no, yes]
whi: [no, yes]
hhi2: [no, yes]
education: [12years, 13-15years, 16years, 9-11years, <9years, '>16years']
race: [black, other, white]
hispanic: [no, yes]
experience: {min: -5, max: 80, decimals: 1}
kidslt6: {min: 0, max: 10}
kids618: {min: 0, max: 15}
husby: {min: 0, max: 1000, decimals: 3}
region: [northcentral, other, south, west]
whrswk: {min: 0, max: 168}
